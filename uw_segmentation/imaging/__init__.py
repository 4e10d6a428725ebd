"""Operations on pictures and masks that belong to no one method."""

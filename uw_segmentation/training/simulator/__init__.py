"""Draws random clips with exact truth, from labelled photographs and procedural textures. A seed fixes each clip."""

// index.html: its tables sort by any column, narrow to the rows that hold a search text, and show long lists in steps.
'use strict';

const FIRST_ROWS = 50;
const MORE_ROWS = 500;
const byName = new Intl.Collator(undefined, {numeric: true});

for (const section of document.querySelectorAll('section:has(.listing)')) {
  const body = section.querySelector('tbody');
  const search = section.querySelector('input[type=search]');
  const onlyProblems = section.querySelector('input[type=checkbox]');
  const more = section.querySelector('.more');
  const rows = [...body.rows];
  let limit = FIRST_ROWS;

  // Rows beyond the limit are hidden on the screen only, so that they are still printed.
  const show = () => {
    const words = search.value.toLowerCase().split(/\s+/);
    let found = 0;
    for (const row of rows) {
      const text = row.searchText ??= [...row.cells].map(cell => cell.textContent).join(' ').toLowerCase();
      row.hidden = !words.every(word => text.includes(word)) || (onlyProblems?.checked && !('problem' in row.dataset));
      row.classList.toggle('beyond', !row.hidden && ++found > limit);
    }
    more.hidden = found <= limit;
    section.querySelector('output').textContent =
      `Showing ${Math.min(found, limit).toLocaleString('en')} of ${found.toLocaleString('en')}`;
  };

  const sort = heading => {
    const isNumber = heading.classList.contains('number');
    const descending = heading.ariaSort ? heading.ariaSort === 'ascending' : isNumber;
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = descending ? 'descending' : 'ascending';
    const keys = new Map(rows.map(row => {
      const cell = row.cells[heading.cellIndex];
      return [row, cell.dataset.value ?? cell.textContent.trim()];
    }));
    const compare = isNumber ? (a, b) => a - b : byName.compare;
    rows.sort((first, second) => {
      const a = keys.get(first), b = keys.get(second);
      return a && b ? compare(a, b) * (descending ? -1 : 1) : !a - !b;  // empty cells come last either way
    });
    body.replaceChildren(...rows);
    show();
  };

  for (const button of section.querySelectorAll('th button')) button.onclick = () => sort(button.parentNode);
  section.querySelector('.tools').oninput = show;
  more.onclick = () => { limit += MORE_ROWS; show(); };
  show();
}

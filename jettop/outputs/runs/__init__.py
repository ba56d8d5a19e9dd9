"""Several runs, with a row for each: as text, Markdown, CSV, and the head of the HTML report."""

"""A summary as text, as Markdown and as an HTML report."""

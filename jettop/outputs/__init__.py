"""Text, Markdown, CSV, JSON, HTML and Prometheus forms of samples and analyses."""

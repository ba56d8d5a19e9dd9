"""The CSV that jtop's example logger writes, also after a spreadsheet has saved it."""

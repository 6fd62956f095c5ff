"""The tables that analysts hand in, on the page and in a workbook."""

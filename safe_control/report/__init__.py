"""The offline report: its verdict, charts, tables and page."""

"""The one reader and the one writer of tables: CSV, TSV, XLSX and Parquet."""

"""What is shown: statistics, verdicts, figures, tables and the page, made from data frames and arrays."""

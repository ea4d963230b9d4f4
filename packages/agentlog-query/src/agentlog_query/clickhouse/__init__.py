"""An organisation's history on ClickHouse. Its client is imported only on use."""

"""Three small sites that publish a WebMCP surface: catalog, salon and landing."""

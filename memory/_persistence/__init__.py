"""Storage backends: LangGraph's store plus one atomic conditional write."""

"""Whose token is this? The HTTP API, the LangGraph server and AgentCore all get the same answer."""

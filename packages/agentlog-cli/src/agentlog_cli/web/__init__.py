"""The web page of `agentlog serve`. No other command imports it."""

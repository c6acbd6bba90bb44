"""One relay for a whole team, behind an endpoint for each agent."""

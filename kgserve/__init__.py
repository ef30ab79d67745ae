"""Knowledge-graph embedding and link prediction as a service."""

"""Everything that sees only ticks: perception, agents, the client, online learning and the weight store."""

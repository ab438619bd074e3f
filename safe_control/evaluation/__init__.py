"""Run any agent on any env, and say how safe it is and how sure that is."""

"""Sample tenants, and traffic for them that runs the real pipeline against the simulator."""

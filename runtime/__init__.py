"""What talks to providers: the gateway, its ledger, the simulator and the demo."""

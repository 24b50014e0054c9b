"""What all other folders share: queued jobs, the errors that put them off, and the ledger."""

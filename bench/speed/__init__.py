"""Time the SDK beside its peers, interleaved in one process. Run `scripts/speed`."""

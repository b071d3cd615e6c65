"""The DVC stages. Each reads its inputs, calls the platform and writes its outputs."""

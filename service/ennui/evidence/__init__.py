"""What happened in a slot, item by item, in bounded memory. It knows nothing of any policy."""

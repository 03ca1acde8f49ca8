"""Many agents at once on real servers, while workers are killed."""

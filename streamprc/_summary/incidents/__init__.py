"""Whether the model is worse, since when, and where: the incidents of a snapshot."""

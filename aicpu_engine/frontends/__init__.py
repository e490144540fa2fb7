"""One folder and one `Frontend` record for each dialect, and what their readers share."""

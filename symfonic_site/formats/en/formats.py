DATETIME_FORMAT = "Y-m-d H:i:s e"  # With the zone, which Django's own format leaves out.

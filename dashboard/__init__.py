"""What operators use: pages, the admin and the API. The rules live in the apps below."""

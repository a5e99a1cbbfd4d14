#!/usr/bin/env python
from symfonic_site.cli import main

if __name__ == "__main__":
    main()

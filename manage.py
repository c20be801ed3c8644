#!/usr/bin/env python
from knnsite.cli import main

if __name__ == "__main__":
    main()

from knnsite.cli import main

main()

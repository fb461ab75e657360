from addalib.cli import main

main()

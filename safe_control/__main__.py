from safe_control.cli import main

main()

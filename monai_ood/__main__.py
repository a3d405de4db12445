from monai_ood.cli import main

main()

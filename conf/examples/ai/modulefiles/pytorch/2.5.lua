whatis("PyTorch 2.5")
setenv("PYTORCH_VERSION", "2.5")
prepend_path("PATH", "/opt/pytorch/2.5/bin")

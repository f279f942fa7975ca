# Goes after train.json, under torchrun.
wrapped_network:
  _target_: torch.nn.parallel.DistributedDataParallel
  module: "@network"
  broadcast_buffers: false
training:
  - {_target_: lungseg_monai.training.check_invocation}
  - {_target_: lungseg_monai.training.start_processes, device: "@device"}
  - {_target_: lungseg_monai.training.check_folder, settings: "@settings", _requires_: "@network"}
  - "$@this_run.train(@train#trainer)"
run: "%training"
finalize:
  - "$torch.distributed.destroy_process_group()"

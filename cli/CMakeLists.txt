# bc635ctl

//! Whatever one client, the network, the disk or the device does, the other streams go on.

mod a_restart;
mod erasing_saved_streams;
mod helpers;
mod saved_by_an_earlier_run;
mod trouble_with_the_disk;

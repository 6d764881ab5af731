//! Whatever one client, the network, the disk or the device does, the other streams go on.

mod a_day_of_audio;
mod a_device_fails;
mod a_lead_in;
mod a_panic_in_one_stream;
mod a_restart;
mod bad_audio;
mod behind_haproxy;
mod clients_that_stall;
mod coming_back;
mod erasing_saved_streams;
mod helpers;
mod overload;
mod past_a_limit;
mod player;
mod relay;
mod rig;
mod saved_by_an_earlier_run;
mod send_comes_back;
mod the_same_audio;
mod time_away;
mod trouble_with_the_disk;
mod twenty_streams;

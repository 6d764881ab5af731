//! Sound devices, systemd and the package.

mod a_crash_leaves_no_dump;
#[cfg(feature = "capture")]
pub(crate) mod capture;
mod the_daemons_let_go_before_sleep;
mod the_gpu_is_not_ready;
mod the_metrics_pass_promtool;
mod the_package_holds_all_that_a_workstation_needs;
mod the_scripts_set_up;
mod the_units_are_sound;
mod what_systemd_is_told;

//! Getting the weights: from the real hub and from local servers that play hubs, from the cache and from a folder.

mod a_first_download;
mod a_first_run;
mod a_folder;
mod a_hub_that_fails;
mod hub;
mod without_campplus;

/* Names code addresses of this process. */
#pragma once

/* Records the `site` fact for a return address. One thread at a time. */
void symbols_record_site(const void *address);

/* Loads what the above needs. It calls the loader, so no lock of ours may be held. */
void symbols_load(void);

// The calls of libtracefs that we use, since the header of its release 1.6 is not valid C++.
// Add others with care: many look for the top-level folder, and mount it for the whole machine if it is missing.
#pragma once

extern "C" {
struct tracefs_instance;

tracefs_instance* tracefs_instance_alloc(const char* tracing_dir, const char* name);
void tracefs_instance_free(tracefs_instance* instance);
int tracefs_instance_file_open(tracefs_instance* instance, const char* file, int mode);
int tracefs_instance_file_write(tracefs_instance* instance, const char* file, const char* text);
int tracefs_instance_set_affinity(tracefs_instance* instance, const char* cpus);
}

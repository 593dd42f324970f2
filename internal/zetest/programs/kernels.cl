kernel void one(global int *data) { data[get_global_id(0)] += 1; }
kernel void thousand(global int *data) { data[get_global_id(0)] += 1000; }

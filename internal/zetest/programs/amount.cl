kernel void one(global int *data, int amount) { data[get_global_id(0)] += amount; }
kernel void thousand(global int *data) { data[get_global_id(0)] += 1000; }

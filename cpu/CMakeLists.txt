target_sources(ingot PRIVATE device.cpp)

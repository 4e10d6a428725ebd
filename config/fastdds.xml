<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's stock shared-memory segment is smaller than one camera frame, so large images arrive late or never.
  Only the publisher's segment counts. Our nodes load this profile by themselves; for a camera driver, set
  FASTDDS_DEFAULT_PROFILES_FILE (Humble and Jazzy: FASTRTPS_DEFAULT_PROFILES_FILE) to this file's path.

  This profile opens UDP on every interface. With ROS_LOCALHOST_ONLY=1, use fastdds_localhost.xml instead.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <!-- 32 MiB: five 1080p frames, or one 4K frame. It counts towards each process's memory. -->
      <segment_size>33554432</segment_size>
      <!-- A frame travels as 64 kB fragments, each of which takes a place in the receiver's queue. -->
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>udp_for_other_hosts</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="uw_segmentation" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
        <transport_id>udp_for_other_hosts</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <builtin>
        <discovery_config>
          <!-- On a busy computer a new process can miss the first greeting. The stock wait for the next is 3 s. -->
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>500000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>

<?xml version="1.0" encoding="UTF-8"?>
<!--
  fastdds.xml for a process that ROS keeps to this computer, by ROS_LOCALHOST_ONLY=1 (Humble and Jazzy) or
  ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST (Jazzy and later). ROS then adds its own UDP transport but removes no other,
  so this profile has none. Use it only with one of those two settings.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
      <port_queue_capacity>2048</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="uw_segmentation" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>500000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>

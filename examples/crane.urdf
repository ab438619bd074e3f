<?xml version="1.0"?>
<!-- A mast that turns, a boom that lifts, and a jib that slides out of the boom. -->
<robot name="crane">
  <link name="base">
    <inertial><mass value="10"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <link name="mast">
    <inertial><origin xyz="0 0 0.25"/><mass value="3"/><inertia ixx="0.07" iyy="0.07" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0 0 0.25"/><geometry><cylinder radius="0.05" length="0.5"/></geometry></collision>
  </link>
  <link name="boom">
    <inertial><origin xyz="0.2 0 0"/><mass value="1.5"/><inertia ixx="0.001" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin xyz="0.2 0 0"/><geometry><box size="0.4 0.06 0.06"/></geometry></collision>
  </link>
  <link name="jib">
    <inertial><mass value="0.5"/><inertia ixx="0.0002" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><box size="0.3 0.04 0.04"/></geometry></collision>
  </link>
  <joint name="slew" type="continuous">
    <parent link="base"/><child link="mast"/><axis xyz="0 0 1"/>
    <limit effort="20" velocity="3"/><dynamics damping="0.2"/>
  </joint>
  <joint name="lift" type="revolute">
    <parent link="mast"/><child link="boom"/><origin xyz="0 0 0.5"/><axis xyz="0 -1 0"/>
    <limit lower="-1.2" upper="1.2" effort="25" velocity="3"/><dynamics damping="0.2"/>
  </joint>
  <joint name="reach" type="prismatic">
    <parent link="boom"/><child link="jib"/><origin xyz="0.4 0 0"/><axis xyz="1 0 0"/>
    <limit lower="-0.1" upper="0.15" effort="30" velocity="1"/><dynamics damping="1"/>
  </joint>
</robot>

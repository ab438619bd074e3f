<robot name="car">
  <link name="body">
    <inertial><origin xyz="-0.04 0 0"/><mass value="2"/><inertia ixx="0.03" iyy="0.03" izz="0.06" ixy="0" ixz="0" iyz="0"/></inertial>
    <contact><lateral_friction value="0"/></contact>
    <!-- The caster, and a round bumper about the axle's middle. -->
    <collision><origin xyz="-0.16 0 -0.03"/><geometry><sphere radius="0.03"/></geometry></collision>
    <collision><origin xyz="0 0 0.07"/><geometry><cylinder radius="0.2" length="0.02"/></geometry></collision>
    <visual>
      <origin xyz="0 0 0.07" rpy="0 0 0"/><geometry><cylinder radius="0.2" length="0.02"/></geometry>
      <material name="blue"><color rgba="0.16 0.42 0.8 1"/></material>
    </visual>
    <visual>
      <origin xyz="-0.03 0 0.05" rpy="0 0 0"/><geometry><box size="0.26 0.18 0.12"/></geometry>
      <material name="blue"><color rgba="0.16 0.42 0.8 1"/></material>
    </visual>
  </link>
  <link name="left_wheel">
    <inertial><mass value="0.1"/><inertia ixx="0.00015" iyy="0.00015" izz="0.00015" ixy="0" ixz="0" iyz="0"/></inertial>
    <contact><lateral_friction value="2"/></contact>
    <collision><geometry><sphere radius="0.06"/></geometry></collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.06" length="0.04"/></geometry>
      <material name="dark"><color rgba="0.15 0.15 0.18 1"/></material>
    </visual>
  </link>
  <joint name="left" type="continuous">
    <parent link="body"/><child link="left_wheel"/><origin xyz="0 0.13 0"/><axis xyz="0 1 0"/>
  </joint>
  <link name="right_wheel">
    <inertial><mass value="0.1"/><inertia ixx="0.00015" iyy="0.00015" izz="0.00015" ixy="0" ixz="0" iyz="0"/></inertial>
    <contact><lateral_friction value="2"/></contact>
    <collision><geometry><sphere radius="0.06"/></geometry></collision>
    <visual>
      <origin xyz="0 0 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.06" length="0.04"/></geometry>
      <material name="dark"><color rgba="0.15 0.15 0.18 1"/></material>
    </visual>
  </link>
  <joint name="right" type="continuous">
    <parent link="body"/><child link="right_wheel"/><origin xyz="0 -0.13 0"/><axis xyz="0 1 0"/>
  </joint>
</robot>

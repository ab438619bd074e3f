<robot name="quadrotor">
  <link name="frame">
    <inertial><mass value="1.5"/><inertia ixx="0.05" iyy="0.05" izz="0.08" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><sphere radius="0.2"/></geometry></collision>
    <visual>
      <origin xyz="0 0 0" rpy="0 0 0"/><geometry><box size="0.16 0.16 0.05"/></geometry>
      <material name="blue"><color rgba="0.16 0.42 0.8 1"/></material>
    </visual>
    <visual>
      <origin xyz="0.11 0.11 0.02" rpy="0 0 0"/><geometry><cylinder radius="0.044" length="0.02"/></geometry>
      <material name="blue"><color rgba="0.16 0.42 0.8 1"/></material>
    </visual>
    <visual>
      <origin xyz="-0.11 0.11 0.02" rpy="0 0 0"/><geometry><cylinder radius="0.044" length="0.02"/></geometry>
      <material name="blue"><color rgba="0.16 0.42 0.8 1"/></material>
    </visual>
    <visual>
      <origin xyz="-0.11 -0.11 0.02" rpy="0 0 0"/><geometry><cylinder radius="0.044" length="0.02"/></geometry>
      <material name="blue"><color rgba="0.16 0.42 0.8 1"/></material>
    </visual>
    <visual>
      <origin xyz="0.11 -0.11 0.02" rpy="0 0 0"/><geometry><cylinder radius="0.044" length="0.02"/></geometry>
      <material name="blue"><color rgba="0.16 0.42 0.8 1"/></material>
    </visual>
  </link>
</robot>

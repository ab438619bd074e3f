<robot name="cartpole">
  <link name="rail">
    <inertial><mass value="0"/><inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <geometry><box size="4 0.02 0.02"/></geometry>
      <material name="grey"><color rgba="0.5 0.5 0.5 1"/></material>
    </visual>
  </link>
  <link name="cart">
    <inertial><mass value="1"/><inertia ixx="0.002" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual>
      <geometry><box size="0.2 0.1 0.1"/></geometry>
      <material name="blue"><color rgba="0.16 0.42 0.8 1"/></material>
    </visual>
  </link>
  <link name="pole">
    <inertial>
      <origin xyz="0 0 0.4"/><mass value="0.1"/>
      <inertia ixx="0.005333" iyy="0.005333" izz="0.00001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <visual>
      <origin xyz="0 -0.07 0.4"/><geometry><box size="0.03 0.03 0.8"/></geometry>
      <material name="amber"><color rgba="0.95 0.65 0.15 1"/></material>
    </visual>
  </link>
  <joint name="slider" type="prismatic">
    <parent link="rail"/><child link="cart"/><axis xyz="1 0 0"/>
    <limit lower="1" upper="-1" effort="15" velocity="10"/><dynamics damping="0.5"/>
  </joint>
  <joint name="hinge" type="continuous">
    <parent link="cart"/><child link="pole"/><axis xyz="0 1 0"/><dynamics damping="0.003"/>
  </joint>
</robot>
